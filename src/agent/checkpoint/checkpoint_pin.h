/* Keeps a save readable as it was listed, while the task goes on to write the next one. An open
 * descriptor survives the file being replaced or deleted. It does not survive an overwrite in
 * place, so files at risk of that are copied. The copies are unlinked, so they disappear however
 * the process ends. */
#pragma once

#include "agent/checkpoint/checkpoint_watch.h"
#include "wire/connection.h"

struct pinned_file {
    int fd; /* -1 if the file is not pinned, and is opened only when it is sent */
    bool is_copy;
};

struct checkpoint_pin {
    const struct commit_source *source;
    const struct tree *tree;
    struct pinned_file *files; /* one for each entry of `tree` */
};

/* Borrows both arguments. No file is pinned yet. */
struct checkpoint_pin checkpoint_pin_new(const struct commit_source *source,
                                         const struct tree *tree);

/* Pins the files that differ from the last commit, as far as the descriptor limit and the free
 * space under `work_dir` allow. Fails with ERR_CONFLICT if a file has changed since it was
 * listed. */
MUST_CHECK int checkpoint_pin_take(struct checkpoint_pin *pin,
                                   const struct checkpoint_watch *checkpoint, const char *work_dir,
                                   struct error *err);

/* Like transfer_send(), but fails with ERR_CONFLICT unless it can send exactly what was listed. */
MUST_CHECK int checkpoint_pin_send(const struct checkpoint_pin *pin, struct connection *connection,
                                   const struct tree *base, struct error *err);

void checkpoint_pin_free(struct checkpoint_pin *pin);
DEFINE_AUTO_STRUCT(struct checkpoint_pin, checkpoint_pin_free)
