from qr.codewords import DataTooLong
from qr.symbol import Code, encode

__all__ = ["Code", "DataTooLong", "encode"]
