/* An attempt's output and ending, held until the coordinator has both on its disk. */
#pragma once

#include "agent/output_spool.h"
#include "agent/secret_masker.h"
#include "agent/replica.h"

struct attempt_result {
    struct attempt_id id;
    struct replica *replica;      /* NULL for any other task */
    struct secret_masker *masker; /* NULL if it has nothing to mask */
    size_t masks_sent;
    struct spool spool;
    struct commit_notice notice; /* the latest; its `commit` is 0 until there is one */
    int64_t notice_position;     /* in the spool */
    bool notice_sent;
    struct ending ending;
    char *detail; /* these are the ending's texts; `detail` is NULL until there is one */
    char *commit_failure;
    bool ending_sent;
};

/* `spool_folder` is as for spool_new(). */
struct attempt_result *attempt_result_new(struct attempt_id id, const char *spool_folder);

/* Takes what the task has printed. */
void attempt_result_add_output(struct attempt_result *result, enum stream stream,
                               struct bytes data);

/* Passes on output that has been held back for long enough. Returns when it next wants a call. */
int64_t attempt_result_tend(struct attempt_result *result);

/* The notice follows the output so far, and takes the place of any earlier one. */
void attempt_result_announce(struct attempt_result *result, const struct commit_notice *notice);

/* Copies the ending, all but its id, with its texts masked. */
void attempt_result_end(struct attempt_result *result, const struct ending *ending);

/* Takes back the ending of a replica that is to run again, and says so in its log. */
void attempt_result_reopen(struct attempt_result *result);

/* The next message that this connection has not carried; false if there is none. */
bool attempt_result_next_message(struct attempt_result *result, struct message *message);

/* Starts over for a new connection. */
void attempt_result_rewind(struct attempt_result *result);

void attempt_result_free(struct attempt_result *result);
