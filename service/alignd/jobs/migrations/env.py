"""Alembic's entry point. `jobs/database.py` gives it a connection that is already within a transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="alignd_schema")
context.run_migrations()
