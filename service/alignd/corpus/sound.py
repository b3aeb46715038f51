"""Cuts stretches out of a recording, at its own rate and with its own channels."""

import io
import wave
from collections.abc import Iterator
from contextlib import contextmanager

import av

from alignd.errors import Invalid

# A lossy decoder needs some frames before its output is right.
_RUN_UP_SECONDS = 0.5
_SAMPLE_BYTES = 2


class Sound:
    def __init__(self, container: av.container.InputContainer) -> None:
        self._container, self._stream = container, container.streams.audio[0]
        self._origin = (container.start_time or 0) / av.time_base
        self._is_fresh = True

    @property
    def seconds(self) -> float | None:
        """What the header says."""
        return self._container.duration / av.time_base if self._container.duration else None

    def wav(self, start: float, end: float | None, channel: int | None = None) -> tuple[bytes, float]:
        """A 16-bit file and its length. It seeks, so the cost is that of the stretch and not of the recording."""
        rate, layout = self._stream.rate, self._stream.layout
        step = layout.nb_channels * _SAMPLE_BYTES
        first, stop = round(start * rate), None if end is None else round(end * rate)
        converter, data, reached = av.AudioResampler("s16", layout, rate), bytearray(), None
        for frame in self._frames(start):
            stated = round(((frame.time or self._origin) - self._origin) * rate)
            # Timestamps are rounded, so only a large step in them is a hole, which stays as silence.
            reached = stated if reached is None or stated - reached > rate // 10 else reached
            data += bytes(max(min(reached, reached if stop is None else stop) - first - len(data) // step, 0) * step)
            frame.pts = None
            for piece in converter.resample(frame):
                low, high = max(first - reached, 0), piece.samples if stop is None else max(stop - reached, 0)
                data += bytes(piece.planes[0])[: piece.samples * step][low * step : high * step]
                reached += piece.samples
            if stop is not None and reached >= stop:
                break
        if not data:
            raise Invalid("bad_audio", f"the audio has nothing at {start:g} s")
        if channel is not None:
            data = bytearray(memoryview(data).cast("h")[channel :: layout.nb_channels].tobytes())
        channels = layout.nb_channels if channel is None else 1
        with wave.open(file := io.BytesIO(), "wb") as writer:
            writer.setparams((channels, _SAMPLE_BYTES, rate, 0, "NONE", ""))
            writer.writeframes(data)
        return file.getvalue(), len(data) / (channels * _SAMPLE_BYTES * rate)

    def _frames(self, start: float) -> Iterator[av.AudioFrame]:
        if start > _RUN_UP_SECONDS or not self._is_fresh:
            self._container.seek(round((self._origin + max(start - _RUN_UP_SECONDS, 0)) * av.time_base))
        self._is_fresh = False
        for packet in self._container.demux(self._stream):
            try:
                yield from packet.decode()
            except av.InvalidDataError:
                continue


@contextmanager
def open_sound(path: str) -> Iterator[Sound]:
    """As on the server, no protocol is allowed, so a playlist cannot make it open anything else."""
    with open(path, "rb") as file:
        try:
            with av.open(
                file, "r", container_options={"protocol_whitelist": "none"}, metadata_errors="replace"
            ) as opened:
                if not opened.streams.audio or opened.streams.audio[0].codec_context is None:
                    raise Invalid("bad_audio", "the file has no audio that can be decoded")
                yield Sound(opened)
        except (av.FFmpegError, ValueError) as error:
            raise Invalid("bad_audio", f"the audio cannot be read ({getattr(error, 'strerror', error)})") from None
