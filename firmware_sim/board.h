/* What the control loop needs of a board: a byte stream to the simulated vehicle and back. */
#pragma once

/* Each moves up to `size` bytes and returns how many it moved. Zero or less means that the link is closed. */
long board_receive(void *bytes, long size);
long board_send(void *bytes, long size);

/* The board calls this once it is up, and stops with its result. */
int control_loop(void);
