"""Every example in the manual of each release, unchanged. It is slow, so CI alone runs it."""

import pytest

from tests.docs import reader, test_manual, test_plugins_page
from tests.docs.blocks import blocks_in

PAGES = (
    "../README accuracy cameras client commands control events extractors faces gallery metrics \
mqtt plugins service settings visits web"
)


@pytest.mark.parametrize("page", PAGES.split())
def test_page(page, release, home, tmp_path):
    page = release / "docs" / f"{page}.md"
    reader.furnish(home)
    for block in blocks_in(page):
        test_manual.inspect(block, tmp_path, release)
        if block.kind == "python plugin":
            test_plugins_page.test_example_plugin_passes_its_checks(block, home)
    if scripts := test_manual.scripts_in(page):
        reader.start_with_ann_at_the_door(home)
    for block in scripts:
        test_manual.run(block, home)
