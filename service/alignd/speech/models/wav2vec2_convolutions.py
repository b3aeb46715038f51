"""wav2vec2's convolutions, on tensors of frames × channels."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from alignd.speech.models.products import Product, product
from alignd.speech.models.weights import Weights

_NORM_EPSILON = 1e-5
# The frames for each CPU thread that go through all the layers together, so that the activations stay in its cache.
_FRAMES_AT_A_TIME = 50


class FeatureEncoder:
    """From a clip's samples to its frames. A convolution is one matrix product, as a window is contiguous."""

    def __init__(
        self, weights: Weights, strides: Sequence[int], normalises_over_time: bool, dtype: torch.dtype
    ) -> None:
        layers = [weights.under(f"conv_layers.{index}") for index in range(len(strides))]
        filters = [layer["conv.weight"] for layer in layers]
        self._shapes = [(kernel.shape[2], stride) for kernel, stride in zip(filters, strides, strict=True)]
        self.receptive_field, self.stride = 1, 1
        for width, stride in self._shapes:
            self.receptive_field += (width - 1) * self.stride
            self.stride *= stride
        self._first = filters[0][:, 0]
        self._over_time = layers[0].affine("layer_norm") if normalises_over_time else None
        self._norms = [None if normalises_over_time else layer.norm("layer_norm", _NORM_EPSILON) for layer in layers]
        self._products = [
            product(kernel.transpose(1, 2).flatten(1), layer.optional("conv.bias"), dtype if index else torch.float32)
            for index, (kernel, layer) in enumerate(zip(filters, layers, strict=True))
        ]

    def __call__(self, samples: Tensor) -> Tensor:
        products = [self._first_product(samples), *self._products[1:]]
        frames = (len(samples) - self.receptive_field) // self.stride + 1
        step = _FRAMES_AT_A_TIME * torch.get_num_threads() if samples.is_cpu else frames
        pieces = []
        for first in range(0, frames, step):
            rows = samples[first * self.stride : (first + step - 1) * self.stride + self.receptive_field, None]
            for (width, stride), multiply, norm in zip(self._shapes, products, self._norms, strict=True):
                channels = rows.shape[1]
                rows = multiply(rows.flatten().unfold(0, width * channels, stride * channels).contiguous())
                rows = torch.ops.aten.gelu_(norm(rows) if norm else rows)
            pieces.append(rows)
        return torch.cat(pieces)

    def _first_product(self, samples: Tensor) -> Product:
        """Where the first layer is normalised over the whole clip, that is folded into its weights.

        The layer is linear, so each channel's mean and variance follow from those of the windows of samples.
        """
        if self._over_time is None:
            return self._products[0]
        windows, filters = samples.double().unfold(0, *self._shapes[0]).contiguous(), self._first.double()
        mean = windows.mean(0)
        covariance = windows.T @ windows / len(windows) - mean.outer(mean)
        gain, shift = self._over_time
        scales = gain * (((filters @ covariance) * filters).sum(1) + _NORM_EPSILON).rsqrt()
        return product(filters * scales[:, None], shift - filters @ mean * scales, torch.float32)


class PositionalConvolution:
    """A grouped convolution 128 frames wide, by overlap-save FFTs, which take a thirtieth of the multiplications."""

    def __init__(self, weights: Weights) -> None:
        names = ("weight_g", "weight_v")
        if not weights.has("weight_g"):
            names = ("parametrizations.weight.original0", "parametrizations.weight.original1")
        length, direction = (weights[name] for name in names)
        kernel = direction * (length / direction.square().sum((0, 1), keepdim=True).sqrt())
        channels, self._group, self._width = kernel.shape
        spectra = torch.fft.rfft(kernel, 2 * self._width).conj_physical()
        # (frequencies × groups, inputs, outputs)
        self._spectra = spectra.view(channels // self._group, self._group, self._group, -1).permute(3, 0, 2, 1)
        self._spectra = self._spectra.flatten(0, 1).contiguous()
        self._bias = weights["bias"]

    def __call__(self, rows: Tensor) -> Tensor:
        """`rows` is one clip's frames."""
        width, before = self._width, self._width // 2
        blocks = functional.pad(rows, (0, 0, before, -len(rows) % width + width - before)).unfold(0, 2 * width, width)
        count, channels, _ = blocks.shape
        spectra = torch.fft.rfft(blocks).view(count, channels // self._group, self._group, -1)
        mixed = spectra.permute(3, 1, 0, 2).flatten(0, 1).contiguous() @ self._spectra
        mixed = mixed.view(width + 1, -1, count, self._group).permute(2, 1, 3, 0).reshape(count, channels, -1)
        outputs = torch.fft.irfft(mixed)[..., :width].transpose(1, 2).reshape(-1, channels)
        return functional.gelu(outputs[: len(rows)] + self._bias)
