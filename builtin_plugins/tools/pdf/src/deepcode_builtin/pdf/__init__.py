"""The text of PDF files, for Read and WebFetch."""

from pathlib import Path

from deepcode_sdk import Service, hookimpl, lazy
from deepcode_sdk.documents import Pdf, Reader


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Pdf, lazy("deepcode_builtin.pdf.service:Pdfium"))]


@hookimpl
def deepcode_contributions() -> list[Reader]:
    return [Reader("pdf", _is_pdf, lazy("deepcode_builtin.pdf.pages:show"))]


def _is_pdf(path: Path, data: bytes) -> bool:
    """Viewers forgive some bytes before the header, but source code may mention one too."""
    return 0 <= data.find(b"%PDF-", 0, 1024) <= (1024 if path.suffix.lower() == ".pdf" else 0)
