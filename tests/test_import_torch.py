"""Importing live torch modules."""

import warnings
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from auvdock import BadInput, CheckFailed, import_torch
from graphs import c_answers, normal_rows


class Custom(nn.Module):
    def __init__(self, law):
        super().__init__()
        torch.manual_seed(0)
        self.law, self.layer = law, nn.Linear(3, 3)
        self.register_buffer("kept", torch.zeros(1, 3))

    def forward(self, obs):
        return self.law(self, self.layer(obs))


def assert_imports(module, width=3, **options):
    bundle, rows = import_torch(module, "policy", "bundle", **options), normal_rows(width)
    np.testing.assert_allclose(c_answers(bundle, rows), module(torch.tensor(rows)).detach(), atol=1e-5)
    return bundle


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.first = nn.Sequential(nn.Linear(5, 8), nn.BatchNorm1d(8), nn.GELU(), nn.Dropout(0.5))
        self.block = nn.Sequential(nn.LayerNorm(8), nn.Linear(8, 8), nn.Softplus())
        self.first[1].running_mean.normal_()

    def forward(self, obs):
        hidden = self.first(obs)
        return hidden.sum(), nn.functional.leaky_relu(hidden + self.block(hidden) - 1)[:, :3]


def test_a_torch_module_is_imported_as_it_evaluates_and_left_as_it_was():
    module, rows = Residual(), normal_rows(5)
    with pytest.raises(BadInput, match="2 results as `output`"):
        import_torch(module, "policy", "bundle")
    bundle = import_torch(module, "policy", "bundle", output=1)
    assert all(part.training for part in module.modules())
    np.testing.assert_allclose(c_answers(bundle, rows), module.eval()(torch.tensor(rows))[1].detach(), atol=1e-5)


def test_rms_norm_and_atan2():
    class Bearing(nn.Module):
        def forward(self, obs):
            return torch.cat([nn.RMSNorm(2)(obs), torch.atan2(obs[:, :1], obs[:, 1:]), obs.sqrt().nan_to_num(7)], 1)

    module = Bearing()
    bundle, rows = assert_imports(module, 2, shape=(1, 2)), np.float32([[0, 0], [1, 0], [-1, 0]])
    np.testing.assert_allclose(c_answers(bundle, rows), module(torch.tensor(rows)).detach(), atol=1e-6)


class Branching(nn.Module):
    def forward(self, obs):
        return obs if obs.sum() > 0 else -obs


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_torchscript():
    assert_imports(torch.jit.script(nn.Sequential(nn.Linear(3, 4), nn.ELU(), nn.Linear(4, 2))))
    with pytest.raises(BadInput, match="shapes cannot be multiplied"):
        import_torch(torch.jit.script(nn.Linear(4, 2)), "policy", "bundle", shape=(1, 3))
    with pytest.raises(BadInput, match="branches on the values"):
        import_torch(torch.jit.script(Branching()), "policy", "bundle", shape=(1, 3))


def test_the_exporter_is_the_current_one_and_warnings_reach_the_user():
    def law(_, x):
        warnings.warn("my own", stacklevel=1)
        return torch.distributions.Normal(x, 1.0).mean

    with pytest.warns(UserWarning, match="my own") as caught:
        import_torch(Custom(law), "policy", "bundle")
    assert not [warning for warning in caught if "legacy" in str(warning.message)]
    with pytest.raises(ValueError, match="scale"):
        torch.distributions.Normal(0.0, -1.0)


def test_a_buffer_that_the_action_ignores_is_no_memory_and_is_left_as_it_was():
    module = Custom(lambda module, x: (module.kept.add_(x), x.tanh())[1])
    buffer = module.kept
    assert not import_torch(module, "policy", "bundle").controller.state
    assert module.kept is buffer and not buffer.any()


@pytest.mark.parametrize(
    ("law", "cause"),
    [
        (lambda _, x: 2 * x if x.sum() > 1000 else x, "branches on the values of a tensor; use torch.where"),
        (lambda _, x: x + torch.randn_like(x), "draws random numbers"),
        (lambda _, x: {"action": x}, "returns a dict"),
        (lambda _, x: x.reshape(2, 2), r"fails on an input of shape \(1, 3\): shape"),
    ],
)
def test_what_cannot_be_exported_is_refused_with_its_cause(law, cause):
    with pytest.raises(BadInput, match=cause):
        import_torch(Custom(law), "policy", "bundle")


def test_saved_weights_are_not_taken_for_a_module():
    with pytest.raises(BadInput, match="OrderedDict is not a torch module"):
        import_torch(nn.Linear(3, 2).state_dict(), "policy", "bundle")


def test_an_export_that_differs_from_its_module_is_caught():
    with pytest.raises(CheckFailed, match="differs from the module"):
        import_torch(Custom(lambda _, x: -x if torch.compiler.is_compiling() else x), "policy", "bundle")
    assert not Path("bundle").exists()
