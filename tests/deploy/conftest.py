import pytest

pytest.register_assert_rewrite("tests.deploy.tools", "tests.deploy.jobs")
