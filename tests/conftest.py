import pytest

pytest.register_assert_rewrite(
    "tests.page.pages", "tests.service.harness", "tests.service.scoring", "tests.service.sounds"
)
