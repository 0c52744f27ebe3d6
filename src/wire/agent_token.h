/* What an agent shows to be let in. On a cluster it is a secret. Locally it only turns away an
 * agent that has outlived its run, whose name another may then take. */
#pragma once

/* Anyone may read a command line, so it comes in this variable, which the agent wipes. */
#define AGENT_TOKEN_VARIABLE "DROVER_TOKEN"

/* A pod that a Deployment made is started as worker 0, with its own name in this variable. */
#define AGENT_HANDLE_VARIABLE "DROVER_POD"
