/* What an agent in a container and its backend tell each other without a connection: through the
 * container's variables, its exit status and its termination message. */
#pragma once

/* The resource name of the GPU that the worker was given. */
#define AGENT_GPU_VARIABLE "DROVER_GPU_RESOURCE"

/* The LD_LIBRARY_PATH of the file's `env`, as it was written. */
#define AGENT_LIBRARY_PATH_VARIABLE "DROVER_GPU_LIBRARY_PATH"

/* The container's CPU limit, if drover added it to satisfy the namespace. */
#define AGENT_ADDED_CPU_VARIABLE "DROVER_ADDED_CPU_LIMIT"

/* Set for a replica of a service that may sleep. The agent listens on this port while the replica
 * is ready, and reports whether the replica has had clients. */
#define AGENT_READY_PORT_VARIABLE "DROVER_READY_PORT"

/* The agent cannot see its GPU. Its last line is AGENT_ERROR_PREFIX and then "cause; remedy". */
#define AGENT_EXIT_NO_GPU 69
#define AGENT_ERROR_PREFIX "drover-agent: "

/* The termination message for as long as the container is close to its memory limit. */
#define AGENT_NEAR_MEMORY_LIMIT "memory was close to its limit"
