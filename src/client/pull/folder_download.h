/* Downloads any number of a run's folders over one connection. */
#pragma once

#include "client/client.h"

struct download {
    struct folder_id folder;
    char *root;        /* its path within the destination; "" for the destination itself */
    struct tree tree;  /* its listing */
    const char *names; /* as in struct transfer; borrowed */

    /* What the destination has already. destination_prepare() fills these in. */
    bool is_complete;
    size_t present; /* how many leading entries of `tree` are there */
};

/* A zeroed list is empty. */
struct downloads {
    struct download *items;
    size_t len;
};

/* Fills in each download's listing. Fails if a listed path would lead out of its folder. */
MUST_CHECK int folder_download_listings(struct client *client, struct downloads *downloads,
                                        struct error *err);

/* Fetches the files that `dir` lacks. Each file gets its final name only once it is complete. */
MUST_CHECK int folder_download_files(struct client *client, struct downloads *downloads,
                                     const char *dir, struct error *err);

/* Like folder_download_files(), into a folder that is soon deleted. It is faster, since it neither
 * waits for the disk nor hides partial files. */
MUST_CHECK int folder_download_scratch(struct client *client, struct downloads *downloads,
                                       const char *dir, struct error *err);

/* Returns the path of an entry within the destination. The caller frees it. */
NEVER_NULL char *download_path(const struct download *download, const char *entry);

void download_free(struct download *download);

void downloads_free(struct downloads *downloads);
DEFINE_AUTO_STRUCT(struct downloads, downloads_free)
