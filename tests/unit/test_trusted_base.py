"""The summary of CVEs."""

import pytest
from ansible_collections.cvm.lab.plugins.plugin_utils import trusted_base
from ansible_collections.cvm.lab.plugins.plugin_utils.refusal import Refusal
from planning import settings


def test_the_cves_sum_up_to_the_papers_table_and_take_additions(tmp_path):
    def rows(*files):
        table = trusted_base.cve_table(trusted_base.cves(settings(cves=list(map(str, files)))), bool(files))
        return {tuple(row[:2]): row[2:] for row in table["rows"]}

    assert rows()["snp", "host-to-guest"] == [1, 17, 3, 4, 25]
    assert [rows()[technology, "all"][-1] for technology in ("sev", "snp", "tdx")] == [20, 29, 9]
    more = tmp_path / "more.csv"
    more.write_text("CVE;Technology;Component;Direction\r\nCVE-2024-36936;TDX;design;guest-to-host\r\n", "utf-16")
    assert rows(more)["tdx", "all"] == [2, 5, 0, 2, 9]
    more.write_text("cve,technology,component,direction\nCVE-2030-0001,tdx,firmwar,host-to-guest\n")
    with pytest.raises(Refusal, match="line 2: unknown component 'firmwar'"):
        rows(more)
