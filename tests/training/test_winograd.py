import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from earmuff_training.winograd import Convolution3x3


@settings(max_examples=20)
@given(height=st.integers(1, 13), width=st.integers(1, 13))
def test_values_and_gradients_are_those_of_a_direct_convolution(height, width):
    torch.manual_seed(height * width)
    layer, images = Convolution3x3(32, 5), torch.randn(2, 32, height, width, requires_grad=True)
    weights, results = torch.randn(2, 5, height, width), []
    for training in (True, False):
        outputs = layer.train(training)(images)
        results.append(
            [outputs, *torch.autograd.grad(outputs, [images, *layer.parameters()], weights)]
        )
        assert ("Convolution" in outputs.grad_fn.name()) != training
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-3)
