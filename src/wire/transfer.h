/* Moves a folder over a connection of its own, in bounded memory.
 *
 *   client       TRANSFER
 *   coordinator  TRANSFER, with `base` cleared if it lacks that; or a verdict of failure
 *   sender       each ENTRY with its DATA, then a verdict: was that the whole folder?
 *   coordinator  after an upload, a verdict: is it kept?
 *
 * A download with `more` is followed by another, which can be asked for once the first is answered.
 */
#pragma once

#include "base/clock.h"
#include "wire/connection.h"

/* For each read or write. A receiver may need minutes to get a large file onto its disk. */
#define TRANSFER_TIMEOUT_MS (10 * MINUTE_MS)

/* Ends the name of a file that a target `by_drafts` has not finished. */
#define TRANSFER_DRAFT_SUFFIX ".drover-part"

/* Opens the exchange on a new connection, and takes the coordinator's `base` and `appended` into
 * `request`. */
MUST_CHECK int transfer_open(struct connection *connection, struct transfer *request,
                             struct error *err);

/* Sends the entries, but not the verdict. Files that `base` lists unchanged go without their data.
 * ERR_CONFLICT if a file has shrunk or gone. To learn of other changes, list the folder again. */
MUST_CHECK int transfer_send(struct connection *connection, const char *root,
                             const struct tree *tree, const struct tree *base, struct error *err);

/* For a sender that opens the files itself: sends one entry, with its data from `fd`. That is -1
 * just if the entry needs no data. The second takes the data from the file at `path`. */
MUST_CHECK int transfer_send_entry(struct connection *connection, const struct tree_entry *entry,
                                   int fd, struct error *err);
MUST_CHECK int transfer_send_file(struct connection *connection, const char *path,
                                  const struct tree_entry *entry, struct error *err);
bool transfer_needs_data(const struct tree_entry *entry, const struct tree *base);

/* Fails with the ERR_CONFLICT for a file that is no longer as it was listed. */
MUST_CHECK int transfer_refuse_change(const struct tree_entry *entry, struct error *err);

/* Sends the entries without their data, and then a verdict. */
MUST_CHECK int transfer_send_listing(struct connection *connection, const struct tree *tree,
                                     struct error *err);

/* Sends the file at `path`, following links, as an executable entry called `name`. */
MUST_CHECK int transfer_send_program(struct connection *connection, const char *path,
                                     const char *name, struct error *err);

/* Ends an upload, and waits until the coordinator has kept it. */
MUST_CHECK int transfer_commit(struct connection *connection, struct error *err);

struct transfer_target {
    const char *root; /* made if it is missing; files in the way are replaced */
    const char *base; /* the folder that holds the base's files, or NULL */
    bool durable;     /* wait until all is on the disk */

    /* Is asked before each entry's data is written, unless it is NULL. */
    int (*admit)(void *context, int64_t bytes, struct error *err);
    void *context;

    bool by_drafts;        /* each file takes its name only once it is whole */
    bool gives_up_early;   /* for a sender that listens while it sends */
    const char *sole_name; /* for a single file: the name that it takes; or NULL */
};

/* Takes the entries and the sender's verdict. Nothing is written outside the root, whatever is
 * sent. After a failure the root holds a part, which is the caller's to remove. */
MUST_CHECK int transfer_receive(struct connection *connection, const struct transfer_target *target,
                                struct error *err);
