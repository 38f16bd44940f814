/* Tunes the pushing cart as firmware would. The exit status is the line of the first check that fails. */
#include <stdint.h>
#include <string.h>

#include "cart_pid.h"

#define CHECK(condition) if (!(condition)) return __LINE__

static cart_pid_state state, before;

static float force(void)
{
    const float obs[CART_PID_N_OBS] = {-2.0f, 0.0f};
    float cmd[CART_PID_N_CMD];
    (void)cart_pid_step(&state, obs, cmd);
    return cmd[CART_PID_CMD_FORCE];
}

int main(void)
{
    /* NaNs, infinities, and the neighbours of the range's ends */
    const uint32_t refused[] = {0x7fc00000u, 0xffc00000u, 0x7f800000u, 0xff800000u, 0x3f800001u, 0xbf800001u};
    const float cmd[CART_PID_N_CMD] = {0.0f};
    float value;

    memset(&state, 0xff, sizeof state);
    cart_pid_reset(&state, cmd);
    CHECK(force() == 0.125f);
    CHECK(cart_pid_set_parameter(&state, CART_PID_PARAM_PUSH, -1.0f) == 0);
    before = state;
    for (size_t i = 0; i < sizeof refused / sizeof refused[0]; i++) {
        memcpy(&value, &refused[i], sizeof value);
        CHECK(cart_pid_set_parameter(&state, CART_PID_PARAM_PUSH, value) != 0);
    }
    CHECK(cart_pid_set_parameter(&state, -1, 0.5f) != 0 && cart_pid_set_parameter(&state, CART_PID_N_PARAM, 0.5f) != 0);
    CHECK(cart_pid_get_parameter(&state, CART_PID_N_PARAM, &value) != 0);
    CHECK(memcmp(&state, &before, sizeof state) == 0);
    CHECK(cart_pid_get_parameter(&state, CART_PID_PARAM_PUSH, &value) == 0 && value == -1.0f && force() == -1.0f);

    cart_pid_hand_over(&state, cmd);
    CHECK(force() == -1.0f);
    state.parameters[CART_PID_PARAM_PUSH] = 7.0f;
    cart_pid_hand_over(&state, cmd);
    CHECK(force() == 0.125f);
    CHECK(cart_pid_set_parameter(&state, CART_PID_PARAM_PUSH, 1.0f) == 0);
    cart_pid_reset(&state, cmd);
    CHECK(force() == 0.125f);
    return cart_pid_selftest();
}
