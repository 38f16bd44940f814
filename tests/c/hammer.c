/* Gives a controller a million random and extreme observations, and checks every answer.
 *
 * Arguments: the periods of ride-through, low and high of each observation, then low, high and safe of each command.
 * With HAS_SENSORS a NaN is normal, the statuses are about the estimate, and a filter makes each step slow.
 */
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "controller.h"

enum { NOT_FINITE = 1, OUT_OF_RANGE = 2, SIGNAL_LOST = 4, ARRIVED = 8, FAULT = 16, ABORTED = 32, SUSPECT = 64, STEPS = HAS_SENSORS ? 100000 : 1000000 };

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "step %d: %s\n", step, #condition), exit(1)))

static uint32_t draw(void)
{
    static uint64_t seed = 1;
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(seed >> 32);
}

static float within(float low, float high)
{
    return fminf(low + (high - low) * (float)(draw() >> 8) * 0x1p-24f, high);
}

static float extreme(float low, float high)
{
    float any;
    const uint32_t bits = draw();
    memcpy(&any, &bits, sizeof any);
    const float choices[] = {
        any, any, any, low, high, nextafterf(low, -INFINITY), nextafterf(high, INFINITY), 0.0f, -0.0f,
        FLT_MAX, -FLT_MAX, FLT_MIN, 1e-42f, 1e19f, INFINITY, -INFINITY, NAN,
    };
    return choices[draw() % (sizeof choices / sizeof *choices)];
}

int main(int count, char **words)
{
    struct { float low, high, safe; } seen[N_OBS], limit[N_CMD];
    int step = 0, status = 0, missed = 0, blackout = 0, decided = 0, lost = 0, faults = 0;
    REQUIRE(count == 2 + 2 * N_OBS + 3 * N_CMD);
    const int ride_through = atoi(*++words);
    for (int i = 0; i < N_OBS; i++) {
        seen[i].low = strtof(*++words, NULL);
        seen[i].high = strtof(*++words, NULL);
    }
    for (int i = 0; i < N_CMD; i++) {
        limit[i].low = strtof(*++words, NULL);
        limit[i].high = strtof(*++words, NULL);
        limit[i].safe = strtof(*++words, NULL);
    }

    STATE state;
    float obs[N_OBS], cmd[N_CMD];
    for (; step < STEPS; step++) {
        if (step % 2000 == 0 || ((status & (ARRIVED | ABORTED | SIGNAL_LOST)) && blackout <= 0 && draw() % 8 == 0)) {
            for (int i = 0; i < N_CMD; i++) {
                cmd[i] = draw() % 2 ? within(limit[i].low, limit[i].high) : extreme(limit[i].low, limit[i].high);
            }
            memset(&state, 0xFF, sizeof state);
            RESET(&state, cmd);
            missed = 0;
            blackout = draw() % 20 == 0 ? ride_through + 3 : 0;
        }

        const uint32_t wild_in_eight = draw() % 2 ? 0 : 1 + draw() % 8;
        int finite = 1, outside = 0, inside = 1;
        for (int i = 0; i < N_OBS; i++) {
            obs[i] = (draw() % 8 < wild_in_eight ? extreme : within)(seen[i].low, seen[i].high);
            obs[i] = blackout > 0 && i == 0 ? NAN : obs[i];
            finite &= HAS_SENSORS ? !isinf(obs[i]) : isfinite(obs[i]) != 0;
            inside &= !(obs[i] < seen[i].low || obs[i] > seen[i].high);
            outside |= i == 0 && isfinite(obs[i]) && (obs[i] < seen[i].low || obs[i] > seen[i].high); /* no angle */
        }
        blackout--;
        missed = isfinite(obs[0]) ? 0 : missed + 1;

        status = STEP(&state, obs, cmd);
        REQUIRE(!(status & NOT_FINITE) == finite);
        REQUIRE(HAS_SENSORS || ((status & OUT_OF_RANGE) ? !inside : !outside));
        REQUIRE(HAS_SENSORS || (status & SIGNAL_LOST) || missed <= ride_through);
        faults += (status & FAULT) != 0;
        REQUIRE(faults <= (HAS_SENSORS ? STEPS / 1000 : 0)); /* nonsense may overflow a filter, which must recover */
        for (int i = 0; i < N_CMD; i++) {
            REQUIRE(cmd[i] >= limit[i].low && cmd[i] <= limit[i].high);
            REQUIRE(!(status & (SIGNAL_LOST | FAULT)) || cmd[i] == limit[i].safe);
        }
        decided += (status & ~(NOT_FINITE | OUT_OF_RANGE | SUSPECT)) == 0;
        lost += (status & SIGNAL_LOST) != 0;
    }
    REQUIRE(decided > STEPS / 4 && lost > 0); /* or the law and the guards were hardly tried */
    REQUIRE(SELFTEST() == 0);
    return 0;
}
