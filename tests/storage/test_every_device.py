"""Every storage case and device, in guests on a file."""

import planning


def test_every_case_reaches_the_report(lab):
    run = lab.play("storage")

    assert run.status == 0
    known = planning.catalogue()
    wanted = {(name, case) for name in ("fio", "sqlite") for case in known[name].cases}
    assert {(row["benchmark"], row["case"]) for row in run.summary if row["variant"] == "vm+swiotlb"} == wanted
    assert "mixed-75" in (run.folder / "report.html").read_text()


def test_every_bus_bounces_with_its_options(lab):
    sets = ["virtio-blk+crypt", "virtio-scsi+qcow2+aio-io_uring", "nvme+cache-writeback+pollq1"]
    run = lab.play("storage", "snp", variants="vm+swiotlb", devices=sets, cases="uring-lat-randread,insert")

    assert run.status == 0
    assert {row["devices"] for row in run.samples} == set(sets)
