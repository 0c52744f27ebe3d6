/* An attempt's output and ending, which the agent keeps until the coordinator has stored both. */
#pragma once

#include "agent/output_spool.h"
#include "agent/replica_monitor.h"
#include "agent/secret_scanner.h"

struct attempt_result {
    struct attempt_id id;
    struct replica_monitor *replica; /* NULL unless the task is a service's replica */
    struct secret_scanner *masker;   /* NULL if there is nothing to mask */
    size_t masks_sent;
    struct spool spool;
    int64_t written_ms[STREAM_COUNT]; /* of each stream's newest output */
    struct commit_notice notice;      /* the latest notice; its `commit` is 0 until there is one */
    int64_t notice_position;          /* the spool position at which the notice is sent */
    bool notice_sent;
    struct ending ending;
    char *detail; /* owns the ending's detail; NULL until the attempt has ended */
    char *commit_failure;
    bool ending_sent;
    int64_t cpu_ms; /* that its command had used at the last sample */
};

/* `spool_folder` is as for spool_new(). */
struct attempt_result *attempt_result_new(struct attempt_id id, const char *spool_folder);

/* Adds what the task has printed. */
void attempt_result_add_output(struct attempt_result *result, enum stream stream, struct bytes data,
                               int64_t written_ms);

/* Releases output that the masker has held back for long enough. Returns the time of the next
 * call. */
int64_t attempt_result_tick(struct attempt_result *result);

/* Queues a commit notice after the output so far. It replaces any earlier notice. */
void attempt_result_announce(struct attempt_result *result, const struct commit_notice *notice);

/* Stores a copy of the ending, with this attempt's id and with secrets masked in its texts. */
void attempt_result_end(struct attempt_result *result, const struct ending *ending);

/* Withdraws the ending of a replica that is about to restart, and says so in its log. */
void attempt_result_reopen(struct attempt_result *result);

/* Gets the next message that has not been sent on this connection. Returns false if there is
 * none. */
bool attempt_result_next_message(struct attempt_result *result, struct message *message);

/* Marks everything as unsent, for a new connection. */
void attempt_result_rewind(struct attempt_result *result);

void attempt_result_free(struct attempt_result *result);
