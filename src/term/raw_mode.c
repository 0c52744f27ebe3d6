#include "term/raw_mode.h"

#include <unistd.h>

#include "term/terminal.h"

#define PLAIN_STYLE "\033[0m"
#define SHOW_CURSOR "\033[?25h"
#define NO_MOUSE_OR_PASTE_REPORTS "\033[?1000l\033[?1002l\033[?1003l\033[?2004l"
#define MAIN_SCREEN "\033[?1047l"

void raw_mode_enter(struct raw_mode *mode)
{
    if (!mode->is_on && tcgetattr(STDIN_FILENO, &mode->before) < 0)
        return;
    struct termios raw = mode->before;
    cfmakeraw(&raw);
    mode->is_on = tcsetattr(STDIN_FILENO, TCSANOW, &raw) == 0 || mode->is_on;
}

void raw_mode_leave(struct raw_mode *mode)
{
    if (mode->is_on)
        tcsetattr(STDIN_FILENO, TCSANOW, &mode->before);
    mode->is_on = false;
}

void raw_mode_undo_program(void)
{
    if (terminal_is_live(stdout))
        fputs(PLAIN_STYLE SHOW_CURSOR NO_MOUSE_OR_PASTE_REPORTS MAIN_SCREEN, stdout);
    fputs("\r\n", stdout);
    terminal_flush(stdout);
}
