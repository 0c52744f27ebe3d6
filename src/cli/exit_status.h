/* drover's exit statuses other than 0. */
#pragma once

#define EXIT_FAILED 1   /* a task, the run or the command failed */
#define EXIT_BAD_CALL 2 /* a bad file or command line; nothing was started */
#define EXIT_INTERRUPTED 130
