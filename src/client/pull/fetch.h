/* Downloads any number of a run's folders over one connection. */
#pragma once

#include "client/client.h"

struct download {
    struct folder_id folder;
    char *root;       /* its place within the destination; "" for the destination itself */
    struct tree tree; /* its listing */

    /* What the destination has already. */
    bool is_whole;
    size_t present; /* how many of the first entries */
};

/* A zeroed list is empty. */
struct downloads {
    struct download *items;
    size_t len;
};

/* Fills in each one's listing. No path in it leads out of its folder by name. */
MUST_CHECK int fetch_listings(struct client *client, struct downloads *downloads,
                              struct error *err);

/* Fetches what `dir` lacks. Each file takes its name only once it is whole. */
MUST_CHECK int fetch_files(struct client *client, struct downloads *downloads, const char *dir,
                           struct error *err);

/* The path of one of its entries within the destination, for the caller to free. */
NEVER_NULL char *download_path(const struct download *download, const char *entry);

void download_free(struct download *download);

void downloads_free(struct downloads *downloads);
DEFINE_AUTO_STRUCT(struct downloads, downloads_free)
