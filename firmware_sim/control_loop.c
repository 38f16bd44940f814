/* The onboard program, the same on every board: test the controller, then answer each frame from the vehicle.
 *
 * The build copies the controller's header to controller.h, and defines NAME and UPPER_NAME as its two prefixes.
 * It also writes ports.h, which calls the controller's further functions by number.
 */
#include <stdint.h>

#include "board.h"
#include "controller.h"
#include "ports.h"

#define PASTE(prefix, ending) prefix##ending
#define JOIN(prefix, ending) PASTE(prefix, ending)

enum { FRAME_OBSERVATIONS = JOIN(UPPER_NAME, _N_OBS), FRAME_COMMANDS = JOIN(UPPER_NAME, _N_CMD) };
enum { HAND_OVER, NEXT_PERIOD, FIRST_PORT };

/* A frame comes in, is acted on, and goes back. It carries the controller's memory, so one board can fly a fleet. */
static struct {
    int32_t request;
    int32_t status;
    float obs[FRAME_OBSERVATIONS];
    float cmd[FRAME_COMMANDS];
    float port[WIDEST_PORT];
    JOIN(NAME, _state) memory;
} frame;

static int transfer(long (*move)(void *, long), void *bytes, long size)
{
    for (long done = 0; done < size;) {
        const long moved = move((char *)bytes + done, size - done);
        if (moved <= 0) {
            return 0;
        }
        done += moved;
    }
    return 1;
}

int control_loop(void)
{
    const int failures = JOIN(NAME, _selftest)();
    int32_t greeting[] = {failures, FRAME_OBSERVATIONS, FRAME_COMMANDS, sizeof frame};
    int linked = transfer(board_send, greeting, sizeof greeting);

    /* A vehicle must not fly after a failed self-test. This one does, so that the fault can be measured. */
    while (linked && transfer(board_receive, &frame, sizeof frame)) {
        if (frame.request == HAND_OVER) {
            JOIN(NAME, _reset)(&frame.memory, frame.cmd);
        } else if (frame.request >= FIRST_PORT) {
            use_port(&frame.memory, frame.request - FIRST_PORT, frame.port);
        } else {
            frame.status = JOIN(NAME, _step)(&frame.memory, frame.obs, frame.cmd);
        }
        linked = transfer(board_send, &frame, sizeof frame);
    }
    return failures != 0;
}
