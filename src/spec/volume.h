/* The `volumes` key: data that is in one place on a cluster, and in another on this machine. Also
 * the keys of `storage` that put a run's files there. */
#pragma once

#include "spec/value_type.h"

/* NULL if there is none. */
const struct spec_volume *volume_named(const struct spec *spec, const char *name);

/* Gives the volume of a ${volume.NAME} written at `node`. ERR_INVALID if there is none, or if it
 * has no path where the spec runs. */
MUST_CHECK int volume_find(const struct spec *spec, const struct node *node, const char *name,
                           const struct spec_volume **out, struct error *err);

/* A run's own folder, from the top of its `storage.volume`, for the caller to free. The name is
 * part of the stored format. */
NEVER_NULL char *volume_run_folder(const struct spec *spec, const char *run_name,
                                   const char *run_id);

extern const struct form form_volumes; /* struct spec_volume *, and the spec's count of them */
extern const struct form form_storage_volume; /* const struct spec_volume * */
extern const struct form form_storage_path;   /* const char * */
