#include "cli/view/state_style.h"

enum style state_style_of_run(enum run_state state)
{
    switch (state) {
    case RUN_STARTING:
    case RUN_RUNNING:
        return STYLE_CYAN;
    case RUN_STOPPED:
        return STYLE_YELLOW;
    case RUN_SUCCEEDED:
        return STYLE_GREEN;
    case RUN_FAILED:
        return STYLE_RED;
    }
    return STYLE_PLAIN;
}

enum style state_style_of_task(enum task_state state)
{
    switch (state) {
    case TASK_RUNNING:
        return STYLE_CYAN;
    case TASK_SUCCEEDED:
        return STYLE_GREEN;
    case TASK_DIVERGED:
        return STYLE_YELLOW;
    case TASK_FAILED:
        return STYLE_RED;
    case TASK_PENDING:
    case TASK_PAUSED:
    case TASK_PRUNED:
    case TASK_CANCELLED:
        break;
    }
    return STYLE_PLAIN;
}
