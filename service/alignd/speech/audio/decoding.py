"""Decodes any audio that FFmpeg reads into a stream of mono samples."""

from collections.abc import Iterator
from typing import IO

import av
import numpy as np
from numpy.typing import NDArray

from alignd.errors import Invalid, check_limit

Samples = NDArray[np.float32]

# These formats are lists of other files. No protocol is allowed, so they could not open them anyway.
_PLAYLISTS = {"concat", "dash", "hls", "imf", "sdp"}
_OPTIONS = {"protocol_whitelist": "none"}
# A hole in the timestamps is filled with silence. Smaller ones are a container's rounding.
_SMALLEST_HOLE_SECONDS = 0.1
_LOUDEST = 1e10


def bad_audio(detail: str) -> Invalid:
    return Invalid("bad_audio", detail, "audio")


class Recording:
    """The first audio stream of a file, on the file's time axis. `channel` None takes the mean of all."""

    def __init__(self, file: IO[bytes], rate: int, channel: int | None, most_seconds: float) -> None:
        self.samples = 0  # so far
        self.damaged_packets = 0
        self.peak = 0.0
        self._rate, self._channel, self._most_seconds = rate, channel, most_seconds
        try:
            self._container = av.open(file, "r", container_options=_OPTIONS, metadata_errors="replace")
        except (av.FFmpegError, OSError) as error:
            raise bad_audio(f"the file is not audio in a known format, or is incomplete ({error.strerror})") from None

    def close(self) -> None:
        self._container.close()

    @property
    def seconds(self) -> float:
        return self.samples / self._rate

    @property
    def expected_seconds(self) -> float:
        """What the header says, which may be wrong, and at least what has been decoded."""
        return max((self._container.duration or 0) / av.time_base, self.seconds)

    def chunks(self) -> Iterator[Samples]:
        """Of about a second each."""
        pieces, count = [np.zeros(0, np.float32)], 0
        for piece in self._resampled():
            pieces.append(piece)
            count += len(piece)
            if count >= self._rate:
                yield self._checked(np.concatenate(pieces))
                pieces, count = pieces[:1], 0
        yield self._checked(np.concatenate(pieces))

    def _checked(self, chunk: Samples) -> Samples:
        if not (peak := float(np.abs(chunk).max(initial=0))) < _LOUDEST:
            raise bad_audio(f"the audio holds NaN or infinity soon after {self.seconds:.0f} s")
        self.samples, self.peak = self.samples + len(chunk), max(self.peak, peak)
        self._check_length(self.seconds)
        return chunk

    def _check_length(self, seconds: float) -> None:
        check_limit(seconds, self._most_seconds, "audio_too_long", "seconds of audio", "audio")

    def _resampled(self) -> Iterator[Samples]:
        resampler, kind = None, None
        origin, clock = (self._container.start_time or 0) / av.time_base, 0.0
        for frame in self._frames():
            hole = 0.0 if frame.time is None or not frame.time_base else frame.time - origin - clock
            if hole < (_SMALLEST_HOLE_SECONDS if clock else 1 / self._rate):
                hole = 0.0
            if hole or kind != (frame.format.name, frame.layout.name, frame.sample_rate):
                yield from self._mono(resampler, None)
                resampler = av.AudioResampler("flt", frame.layout, self._rate)
                kind = frame.format.name, frame.layout.name, frame.sample_rate
                yield from self._silence(hole)
            clock += hole + frame.samples / frame.sample_rate
            self._check_length(clock)
            frame.pts = None
            yield from self._mono(resampler, frame)
        yield from self._mono(resampler, None)

    def _silence(self, seconds: float) -> Iterator[Samples]:
        self._check_length(self.seconds + seconds)
        count = round(seconds * self._rate)
        for start in range(0, count, self._rate):
            yield np.zeros(min(self._rate, count - start), np.float32)

    def _frames(self) -> Iterator[av.AudioFrame]:
        if _PLAYLISTS.intersection(self._container.format.name.split(",")):
            raise bad_audio("the file is a playlist; upload the audio itself")
        if not self._container.streams.audio:
            raise bad_audio(f"the file ({self._container.format.long_name}) has no audio stream")
        stream = self._container.streams.audio[0]
        if stream.codec_context is None:
            raise bad_audio("there is no decoder for the file's audio codec")
        try:
            for packet in self._container.demux(stream):
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    self.damaged_packets += 1
        except (av.FFmpegError, OSError, IndexError):  # IndexError: a stream that the header did not announce
            self.damaged_packets += 1

    def _mono(self, resampler: av.AudioResampler | None, frame: av.AudioFrame | None) -> Iterator[Samples]:
        """No frame flushes the resampler."""
        try:
            converted = resampler.resample(frame) if resampler else []
        except (av.FFmpegError, ValueError) as error:
            raise bad_audio(f"the audio cannot be resampled ({error})") from None
        for piece in converted:
            channels = piece.layout.nb_channels
            values = piece.to_ndarray().astype(np.float32, copy=False).reshape(-1, channels)
            if self._channel is None:
                yield values.mean(1, dtype=np.float32)
            elif self._channel < channels:
                yield values[:, self._channel].copy()
            else:
                detail = f"channel is {self._channel}, but the audio has {channels}, counted from 0"
                raise Invalid("invalid_field", detail, "channel")
