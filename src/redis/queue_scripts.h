/* Builds the commands with which a queue takes items from a Redis list and lets go of them. Each
 * command runs one atomic Lua script, and gets a `struct redis_answer`.
 *
 * The run has a hash of its own next to the list. It holds each item that the run has taken, under
 * a serial number, and the last serial. A script changes nothing unless the sender knows the
 * current last serial, so a command that is repeated or arrives late does no harm. */
#pragma once

#include "redis/connection.h"

/* Where an item goes when the run lets go of it. */
enum redis_move {
    REDIS_MOVE_DROP,
    REDIS_MOVE_DEAD_LETTER,        /* to the tail of the dead-letter list */
    REDIS_MOVE_REQUEUE,            /* to the head of the list */
    REDIS_MOVE_REMOVE_DEAD_LETTER, /* out of the dead-letter list, where it is found by its text */
};

struct redis_queue {
    const char *key;
    const char *run_id;
    int64_t last_serial; /* from the latest answer */
};

/* Returns the key of the run's hash, which the caller frees. */
char *redis_queue_hash_key(const char *key, const char *run_id);

/* The functions that take a `target` write a new command into `command`, which must be empty. */

/* Checks the types of the keys and the user's permissions, and answers with every held item in
 * order. Items up to `known_serial` come without their text. */
void redis_script_list_held(const struct redis_queue *target, int64_t known_serial,
                            struct strlist *command);

/* Moves up to `count` items from the head of the list into the hash, and answers with them. An item
 * that is longer than ITEM_MAX_BYTES is cut to one byte more than that in the answer. */
void redis_script_take(const struct redis_queue *target, int64_t count, struct strlist *command);

/* Sets the last serial, and holds the items that redis_script_add_item() appends. If the hash
 * exists, Redis has lost the writes that took those items, so they are also removed from the list.
 */
void redis_script_restore(const struct redis_queue *target, int64_t last_serial,
                          struct strlist *command);

/* Lets go of the items that redis_script_add_move() appends. Items that return to the list keep
 * their order. */
void redis_script_release(const struct redis_queue *target, struct strlist *command);

/* Deletes the run's hash, which must hold no item. */
void redis_script_close(const struct redis_queue *target, struct strlist *command);

void redis_script_add_item(int64_t serial, const char *text, struct strlist *command);
void redis_script_add_move(int64_t serial, enum redis_move move, const char *text,
                           struct strlist *command);
