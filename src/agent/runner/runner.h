/* The runner is a process that the agent forks to run attempts one after another. For each
 * attempt it downloads the inputs, starts the command, commits checkpoints, kills whatever the
 * command left running, uploads the output, and sends the ending. If the agent dies, the runner
 * kills the attempt at once. */
#pragma once

#include "agent/config.h"
#include "wire/message.h"

struct runner_fds {
    /* The runner receives ASSIGN, CANCEL and LEAVING here, and sends DELAY, COMMIT, LEAVING and
     * ENDING. For a replica it also sends READINESS, which here says only whether the command is
     * running. */
    int control;
    int signals; /* a signalfd for SIGCHLD and the interrupting signals, which are blocked */
    int streams[STREAM_COUNT]; /* the write ends of the output pipes */
};

/* Returns when the agent has closed the control socket. */
void runner_serve(const struct agent_config *config, const struct runner_fds *fds);
