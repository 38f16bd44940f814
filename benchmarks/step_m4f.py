"""The instructions in one step of an imported network on a Cortex-M4F, against CMSIS-DSP and emx-onnx-cgen."""

from dataclasses import replace

from auvdock.targets.emulated import count_instructions
from auvdock.targets.toolchain import EXACT
from perceptrons import PEER, Network, mean_of
from ratios import Ratio, show

# Quoted, and not counted in this run: arm_mat_vec_mult_f32 of CMSIS-DSP at commit ec1bb752, with its loops unrolled,
# built by arm-none-eabi-gcc with -O2 -ffp-contract=off.
CMSIS_DSP = {
    Network((7, 64, 64, 2)): 19_998,
    Network((9, 100, 100, 9)): 47_678,
    Network((7, 256, 256, 2)): 263_406,
    Network((7, 64, 64, 2), "Tanh"): 30_026,
}
_OUR_STEPS, _PEER_STEPS = 100, 3  # the peer's count hardly depends on the input


def measure() -> list[Ratio]:
    quoted, counted, all_active, plain = {}, {}, [], []
    for network, cmsis in CMSIS_DSP.items():
        ours = _count(network, network.our_sources(), _OUR_STEPS)
        theirs = min(_count(network, c, _PEER_STEPS, ("-O2", "-ffp-contract=fast")) for c in network.peer_sources())
        quoted[network] = Ratio(f"{network}, M4F", "CMSIS-DSP (quoted)", "instructions", ours, cmsis)
        counted[network] = Ratio(f"{network}, M4F", PEER, "instructions", ours, theirs)
        portable = _count(network, network.our_sources(), _OUR_STEPS, (*EXACT, "-DAUVDOCK_PORTABLE"))
        plain.append(replace(quoted[network], job=f"{network}, plain loops, M4F", ours=portable))
        if network.activation == "Relu":
            worst = replace(network, all_active=True)
            all_active.append(replace(quoted[network], job=f"{worst}, M4F", ours=_count(worst, worst.our_sources(), 1)))

    def with_mean(ratios: dict[Network, Ratio]) -> list[Ratio]:
        return [*ratios.values(), mean_of("Relu, M4F", [ratios[n] for n in ratios if n.activation == "Relu"])]

    return [*with_mean(quoted), *all_active, *plain, *with_mean(counted)]


def _count(network: Network, sources: dict[str, str], steps: int, flags: tuple[str, ...] = EXACT) -> float:
    return float(count_instructions("net", sources, "cortex-m4f", network.inputs(steps), flags).mean())


if __name__ == "__main__":
    show(measure())
