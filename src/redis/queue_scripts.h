/* What a run does to a list in Redis, as commands that each run one atomic script.
 *
 * The run has a hash of its own beside the list. That holds each item that the run has taken, under
 * a serial number, and the last such number. A script changes nothing unless that number is the one
 * that its sender knows, so a command that is repeated or comes late does no harm. */
#pragma once

#include "redis/connection.h"

/* What becomes of a held item. */
enum script_move {
    MOVE_DROP,
    MOVE_BURY,   /* to the tail of the dead-letter list */
    MOVE_RETURN, /* to the head of the list */
    MOVE_UNBURY, /* off the dead-letter list, which is found by its text */
};

struct script_target {
    const char *key;
    const char *run_id;
    int64_t last_serial; /* as Redis last gave it */
};

/* The caller frees it. */
char *script_hash_key(const char *key, const char *run_id);

/* Each of these five starts a command in an empty list. */

/* Checks the keys and the rights, and answers with every held item, in order. Those up to
 * `known_serial` come without their text. */
void script_survey(const struct script_target *target, int64_t known_serial,
                   struct strlist *command);

/* Answers with up to `count` items from the head, which are now held. An item of more than
 * ITEM_MAX_BYTES is cut to a byte over that. */
void script_take(const struct script_target *target, int64_t count, struct strlist *command);

/* Sets the last serial, and holds the items that script_add_item() names. If the run had a hash,
 * then Redis has forgotten that they were taken, so they also leave the list. */
void script_restore(const struct script_target *target, int64_t last_serial,
                    struct strlist *command);

/* Lets go of the items that script_add_move() names. Those that return keep their order. */
void script_settle(const struct script_target *target, struct strlist *command);

/* Deletes the run's hash, which must hold no item. */
void script_close(const struct script_target *target, struct strlist *command);

void script_add_item(int64_t serial, const char *text, struct strlist *command);
void script_add_move(int64_t serial, enum script_move move, const char *text,
                     struct strlist *command);
