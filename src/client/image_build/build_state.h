/* One build in progress, and the steps by which a layer gets into its registry. */
#pragma once

#include "home/build_cache.h"
#include "image/layer_writer.h"
#include "image/registry.h"
#include "spec/spec.h"
#include "term/progress_bar.h"

struct build_state {
    struct spec *spec;
    const char *folder; /* the file's */
    struct registry target;
    struct registry source; /* of the base */
    struct oci_image image; /* the base, and then what it becomes */
    struct build_cache cache;
    json_t *transfers; /* for each layer's digest, its object in `image build --json` */
    struct progress_bar progress_bar;
};

void build_state_free(struct build_state *build);
DEFINE_AUTO_STRUCT(struct build_state, build_state_free)

/* Starts a bar, which lasts until the next, or until progress_bar_erase(). */
struct progress build_state_meter(struct build_state *build, const char *label);

/* Gets a layer into the target without sending it, if that can be done: it may be there, in the
 * repository `from`, which may be NULL, or where an earlier build put it. */
MUST_CHECK int build_state_offer(struct build_state *build, const char *part, struct blob blob,
                                 const char *from, bool *taken, struct error *err);

/* Sends the cache's file. */
MUST_CHECK int build_state_upload(struct build_state *build, const char *part, struct blob blob,
                                  struct error *err);

/* Gets the layer that was made for this key into the target, if the registry or the cache has it.
 */
MUST_CHECK int build_state_reuse(struct build_state *build, const char *part, struct digest key,
                                 struct layer *out, bool *found, struct error *err);

/* Writes the layer into the cache under this key, and sends it unless the registry has it. With a
 * zeroed key it goes under its diff_id. */
MUST_CHECK int build_state_make(struct build_state *build, const char *part, struct digest key,
                                const struct layer_source *source, struct layer *out,
                                struct error *err);
