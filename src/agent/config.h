/* The settings of one agent process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The name that /proc shows for an agent, and for its forks. */
#define AGENT_PROCESS_NAME "drover-agent"

/* The backend passes these on the command line and in the environment. */
struct agent_config {
    const char *address;  /* of the coordinator; NULL in a rerun, which has none */
    const char *work_dir; /* absolute; other agents may share it */
    const char *token;
    const char *handle; /* the platform's name for this worker, sent in the hello */
    int64_t worker;
    int64_t offline_timeout_ms; /* how long to keep running without a coordinator */
    int64_t ready_port;         /* see AGENT_READY_PORT_VARIABLE; 0 if there is none */
    bool in_container;          /* the agent has a container to itself */
    struct oom_tracker *oom;    /* shared by all runners */
    const char *start_dir;      /* in a container, the image's working folder */
    struct tls_client *tls;     /* NULL unless `address` is a network's */
};
