/* What the engine asks the coordinator to do in the outside world. */
#pragma once

#include "wire/message.h"

enum action_kind {
    ACTION_START_WORKER,
    ACTION_KILL_WORKER,
    ACTION_AVOID_WORKER, /* keep later workers away from its hardware */
    ACTION_ASSIGN,
    ACTION_CANCEL,
    ACTION_LIMIT_TIME,

    /* These destroy something, so they must wait until the saved state has reached the disk. */
    ACTION_ACK,
    ACTION_RETIRE_WORKER,
    ACTION_DISCARD,
};

struct action {
    enum action_kind kind;
    int64_t worker;
    union {
        struct ack ack;
        struct attempt_id assign;
        struct cancellation cancel;
        struct time_limit time_limit;
        struct folder_id discard;
    };
};

struct action_list {
    struct action *items;
    size_t len;
};
