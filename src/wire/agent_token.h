/* How an agent proves that it belongs to a run. On a cluster the token is a secret. Locally it only
 * keeps out an agent that has outlived its run, whose name another run may have taken. */
#pragma once

/* Anyone may read a command line, so the token comes in this variable, which the agent wipes. */
#define AGENT_TOKEN_VARIABLE "DROVER_TOKEN"

/* A pod that a Deployment made is started as worker 0, with its own name in this variable. */
#define AGENT_HANDLE_VARIABLE "DROVER_POD"
