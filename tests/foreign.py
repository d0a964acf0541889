"""Archives as other tools write them, made with warcio."""

import hashlib
import io
from base64 import b32encode
from pathlib import Path

from warcio.archiveiterator import ArchiveIterator
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

THEN, LATER = "2015-03-01T10:00:00Z", "2016-03-01T10:00:00Z"
PDF = "application/pdf"


def sha1(data: bytes) -> str:
    return b32encode(hashlib.sha1(data).digest()).decode()


def chunked(data: bytes, size: int = 7) -> bytes:
    pieces = [data[start : start + size] for start in range(0, len(data), size)]
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""])


class Archive:
    """Each method adds one record and returns its id."""

    def __init__(self, gzip: bool = True, version: str = "1.0") -> None:
        self._buffer = io.BytesIO()
        self._writer = WARCWriter(self._buffer, gzip=gzip, warc_version=version)
        self.ends: list[int] = []

    def add(self, kind, url, body=b"", http=None, date=THEN, fields=None) -> str:
        record = self._writer.create_warc_record(
            url, kind, io.BytesIO(body), len(body), warc_headers_dict={"WARC-Date": date}, http_headers=http
        )
        for name, value in (fields or {}).items():
            record.rec_headers.replace_header(name, value)
        self._writer.write_record(record)
        self.ends.append(self._buffer.tell())
        return record.rec_headers["WARC-Record-ID"]

    def response(self, url, body, type=PDF, status="200 OK", headers=None, protocol="HTTP/1.1", **more) -> str:
        http = StatusAndHeaders(status, [("Content-Type", type), *(headers or {}).items()], protocol)
        return self.add("response", url, body, http, **more)

    def request(self, url, method="GET", body=b"", headers=None, **more) -> str:
        http = StatusAndHeaders(f"{method} / HTTP/1.1", list((headers or {}).items()), is_http_request=True)
        return self.add("request", url, body, http, **more)

    def revisit(self, url, fields, status="200 OK", headers=None, profile="identical-payload-digest") -> str:
        http = status and StatusAndHeaders(status, list((headers or {"Content-Type": PDF}).items()), "HTTP/1.1")
        fields = {"WARC-Profile": f"http://netpreserve.org/warc/1.0/revisit/{profile}", **fields}
        return self.add("revisit", url, http=http, date=LATER, fields=fields)

    @property
    def data(self) -> bytes:
        return self._buffer.getvalue()

    def save(self, path: Path) -> Path:
        path.write_bytes(self.data)
        return path


def records_in(*files: Path) -> list[tuple[StatusAndHeaders, bytes]]:
    """The WARC header and the decoded content of each record, as warcio reads them."""
    found = []
    for file in files:
        with file.open("rb") as opened:
            found += [(record.rec_headers, record.content_stream().read()) for record in ArchiveIterator(opened)]
    return found


def revisits_in(folder: Path, pattern: str = "*.gz") -> dict[str, StatusAndHeaders]:
    records = records_in(*sorted(folder.glob(pattern)))
    return {fields["WARC-Target-URI"]: fields for fields, _ in records if fields["WARC-Type"] == "revisit"}
