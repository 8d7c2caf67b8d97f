"""Rewrites a Whisper model, as OpenAI publishes it on the hub, in whisper.cpp's format.

That format is a header, the mel filters, the vocabulary, and then each tensor with its shape.
"""

import json
import re
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

_MAGIC, _HALF_PRECISION, _BINS, _NYQUIST = 0x67676D6C, 1, 201, 8_000
_HEADER = (
    *("vocab_size", "max_source_positions", "d_model", "encoder_attention_heads", "encoder_layers"),
    *("max_target_positions", "d_model", "decoder_attention_heads", "decoder_layers"),
    "num_mel_bins",
)
_NAMES = {
    r"^model\.": "",
    r"\.layers\.": ".blocks.",
    r"self_attn_layer_norm": "attn_ln",
    r"encoder_attn_layer_norm": "cross_attn_ln",
    r"final_layer_norm": "mlp_ln",
    r"encoder\.layer_norm": "encoder.ln_post",
    r"decoder\.layer_norm": "decoder.ln",
    r"self_attn": "attn",
    r"encoder_attn": "cross_attn",
    r"q_proj": "query",
    r"k_proj": "key",
    r"v_proj": "value",
    r"out_proj": "out",
    r"fc1": "mlp.0",
    r"fc2": "mlp.2",
    r"embed_positions\.weight": "positional_embedding",
    r"embed_tokens": "token_embedding",
}


def convert(folder: Path, output: BinaryIO) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    output.write(struct.pack("<12i", _MAGIC, *(config[key] for key in _HEADER), _HALF_PRECISION))
    filters = mel_filters(config["num_mel_bins"])
    output.write(struct.pack("<2i", *filters.shape) + filters.astype("<f4").tobytes())
    tokens = _tokens(json.loads((folder / "vocab.json").read_bytes()))
    output.write(struct.pack("<i", len(tokens)))
    output.writelines(struct.pack("<i", len(token)) + token for token in tokens)
    for name, values in _tensors(folder / "model.safetensors"):
        half = values.ndim > 1 and not name.endswith("positional_embedding")
        if re.search(r"conv\d\.bias", name):
            values = values.reshape(-1, 1)
        numbers = values.ndim, len(name), half, *reversed(values.shape)
        output.write(struct.pack(f"<{len(numbers)}i", *numbers) + name.encode())
        output.write(values.astype("<f2" if half else "<f4").tobytes())


def mel_filters(count: int) -> NDArray[Any]:
    """Triangles of equal area on Slaney's scale, which is linear up to 1 kHz, or 15 mel."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(_NYQUIST / 1_000) / step, count + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1_000 * np.exp(step * (mels - 15)))
    hertz = np.linspace(0, _NYQUIST, _BINS)
    corners = (edges[index : index + 3] for index in range(count))
    return np.array([np.interp(hertz, c, [0, 2 / (c[2] - c[0]), 0]) for c in corners])


def _tokens(vocabulary: dict[str, int]) -> list[bytes]:
    """The vocabulary spells the bytes that cannot be printed as the characters from U+0100 on."""
    plain = [*range(33, 127), *range(161, 173), *range(174, 256)]
    hidden = dict(enumerate((byte for byte in range(256) if byte not in plain), 256))
    ordered = sorted(vocabulary, key=vocabulary.__getitem__)
    return [token.translate(hidden).encode("latin-1") for token in ordered]


def _tensors(path: Path) -> Iterator[tuple[str, NDArray[Any]]]:
    data = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if name.startswith("model."):  # the output layer is the embedding again
            first, last = entry["data_offsets"]
            values = data[start + first : start + last].view(
                {"F32": "<f4", "F16": "<f2"}[entry["dtype"]]
            )
            for pattern, replacement in _NAMES.items():
                name = re.sub(pattern, replacement, name)
            yield name, values.reshape(entry["shape"])


if __name__ == "__main__":
    try:
        with open(sys.argv[2], "wb") as file:
            convert(Path(sys.argv[1]), file)
    except (ValueError, LookupError, TypeError, AttributeError, struct.error) as error:
        sys.exit(f"its files are damaged, or not those of a Whisper model ({error!r})")
