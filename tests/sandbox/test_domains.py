"""The domains of confidential guests, which no machine without the hardware can define."""

import base64
import io
import itertools
import re
import tarfile

import domains
from sandbox import on


def test_every_domain_passes_libvirts_schema():
    every = itertools.chain(domains.of_every_variant(), domains.of_special_settings())
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for number, xml in enumerate(dict.fromkeys(["<domain type='kvm'><wrong/></domain>", *every])):
            member = tarfile.TarInfo(f"{number}.xml")
            member.size = len(xml.encode())
            archive.addfile(member, io.BytesIO(xml.encode()))
    verdicts = on(
        "tdx1",
        f'cd "$(mktemp -d)" && base64 -d <<<{base64.b64encode(packed.getvalue()).decode()} | tar -xz &&'
        'xmllint --noout --relaxng /usr/share/libvirt/schemas/domain.rng ./*.xml 2>&1; rm ./*.xml; rmdir "$PWD"',
    )
    assert re.findall(r"(\S+) fails to validate", verdicts) == ["./0.xml"], verdicts[-2000:]
    assert verdicts.count(" validates") == number > 500
