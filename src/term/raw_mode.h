/* Raw mode for the terminal on stdin, in which every key reaches the program unchanged. */
#pragma once

#include <stdbool.h>
#include <termios.h>

/* A zeroed struct has changed nothing. */
struct raw_mode {
    bool is_on;
    struct termios before;
};

/* It may be called again, as after a shell has had the terminal. */
void raw_mode_enter(struct raw_mode *mode);

/* Restores the terminal's settings, if they were changed. */
void raw_mode_leave(struct raw_mode *mode);

/* Writes to stdout what turns off the modes that a program may have set, for one that had no chance
 * to do so itself. It also starts a new line. */
void raw_mode_undo_program(void);
