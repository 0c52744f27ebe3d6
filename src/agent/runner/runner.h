/* A process that the agent forks, to see attempts through one after another. For each, the runner
 * fetches its folders, starts the command, commits checkpoints, ends every process that the command
 * left, delivers the output, and sends the ending. If the agent dies, it kills all that at once. */
#pragma once

#include "agent/config.h"
#include "wire/message.h"

struct runner_fds {
    /* Brings ASSIGN, CANCEL and LEAVING, and takes DELAY, LEAVING and ENDING. For a replica it also
     * takes READINESS, which here says only whether the command runs. */
    int control;
    int signals; /* a signalfd for SIGCHLD and the signals that interrupt, which are blocked */
    int streams[STREAM_COUNT]; /* to write to */
};

/* Returns when the agent has gone. */
void runner_serve(const struct agent_config *config, const struct runner_fds *fds);
