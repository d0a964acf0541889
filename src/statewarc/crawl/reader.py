"""The program that `readers.py` starts. It answers each Material on its input with that material's Content."""

import gc
import pickle
import sys

from statewarc.rules.content import read_content

SIZE_BYTES = 4


def framed(message: object) -> bytes:
    data = pickle.dumps(message)
    return len(data).to_bytes(SIZE_BYTES) + data


def main() -> None:
    gc.set_threshold(200_000)
    source, sink = sys.stdin.buffer, sys.stdout.buffer
    while size := int.from_bytes(source.read(SIZE_BYTES)):
        sink.write(framed(read_content(*pickle.loads(source.read(size)))))
        sink.flush()


if __name__ == "__main__":
    main()
