"""Cuts stretches out of a recording, at its own rate and with its own channels."""

import io
import itertools
import math
import wave
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

import av
import numpy as np

from alignd.audio.container import ROUNDING_SECONDS, AudioTrack, Packet
from alignd.audio.decoding import Recording
from alignd.audio.resampling import av_resampler
from alignd.errors import Invalid
from alignd.formats.wav import pcm16, write_wav
from alignd.schemas.audio import Headerless

# A lossy decoder needs some frames before its output is right.
_RUN_UP_SECONDS = 0.5
_SAMPLE_BYTES = 2
_RECENT_PACKETS = 256


class Sound:
    def __init__(self, track: AudioTrack) -> None:
        self._track = track
        self._packets = track.packets()
        self._recent: deque[Packet] = deque(maxlen=_RECENT_PACKETS)
        self._is_fresh = True

    @property
    def seconds(self) -> float | None:
        """What the header says, unless jumps in the clock may have misled it."""
        return None if self._track.clock_may_jump else self._track.stated_seconds or None

    def wav(
        self, start: float, end: float | None, channel: int | None = None, *, with_layout: bool = False
    ) -> tuple[bytes, float]:
        """A 16-bit file and its length. Only the stretch is decoded, and not the recording up to it.

        `with_layout` names the channels of surround sound, in a header that some readers of WAV do not know.
        """
        rate, layout, origin = self._track.stream.rate, self._track.stream.layout, self._track.origin
        step = layout.nb_channels * _SAMPLE_BYTES
        first, stop = round(start * rate), None if end is None else round(end * rate)
        converter, data, reached = av_resampler("s16", layout, rate), bytearray(), None
        for frame in self._frames(start):
            stated = round(((frame.time or origin) - origin) * rate)
            # Timestamps are rounded, so only a large step in them is a hole, which stays as silence.
            reached = stated if reached is None or stated - reached > rate * ROUNDING_SECONDS else reached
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
        seconds = len(data) / (channels * _SAMPLE_BYTES * rate)
        if with_layout and channels > 2:
            return _wav_with_layout(data, layout, rate), seconds
        return write_wav(data, channels, rate), seconds

    def _frames(self, start: float) -> Iterator[av.AudioFrame]:
        since = max(start - _RUN_UP_SECONDS, 0)
        if self._track.clock_may_jump:
            packets = self._scan(since)
        else:
            if since or not self._is_fresh:
                self._track.seek(since)
            packets = self._track.packets()
        self._is_fresh = False
        for packet in packets:
            try:
                yield from packet.decode()
            except av.InvalidDataError:
                continue

    def _scan(self, since: float) -> Iterator[Packet]:
        """The packets from that time on, where a seek cannot find it. Cuts in order read the file only once."""
        if self._recent and (self._track.start_of(self._recent[0]) or 0) > since:
            self._track.rewind()
            self._packets = self._track.packets()
            self._recent.clear()
        self._track.stream.codec_context.flush_buffers()
        has_begun = False
        for packet in itertools.chain(list(self._recent), self._remembered()):
            if has_begun := has_begun or (self._track.start_of(packet) or 0) >= since:
                yield packet

    def _remembered(self) -> Iterator[Packet]:
        for packet in self._packets:
            self._recent.append(packet)
            yield packet


def for_training(wav: bytes, rate: int | None, hop_length: int) -> tuple[bytes, float]:
    """The clip in mono at `rate`, cut to a whole number of hops, and its length."""
    with wave.open(io.BytesIO(wav)) as reader:
        rate = rate or reader.getframerate()
    with closing(Recording(io.BytesIO(wav), rate, None, math.inf)) as recording:
        samples = np.concatenate([*recording.chunks(), np.zeros(hop_length, np.float32)])
    count = max(recording.samples // hop_length, 1) * hop_length
    return write_wav(pcm16(samples[:count]), 1, rate), count / rate


def _wav_with_layout(data: bytearray, layout: av.AudioLayout, rate: int) -> bytes:
    with av.open(file := io.BytesIO(), "w", format="wav") as output:
        packet = av.Packet(bytes(data))
        packet.stream = output.add_stream("pcm_s16le", rate=rate, layout=layout)
        packet.pts = packet.dts = 0
        output.mux(packet)
    return file.getvalue()


@contextmanager
def open_sound(path: str, options: Mapping[str, Any] = {}) -> Iterator[Sound]:
    """The same audio stream as `Aligner` takes with these options, on the same time axis."""
    headerless = Headerless(options["encoding"], options["sample_rate"]) if options.get("encoding") else None
    with open(path, "rb") as file:
        try:
            with closing(AudioTrack(file, options.get("track"), headerless)) as opened:
                yield Sound(opened)
        except (av.FFmpegError, ValueError) as error:
            raise Invalid("bad_audio", f"the audio cannot be read ({getattr(error, 'strerror', error)})") from None
