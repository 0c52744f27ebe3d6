/* The `volumes` key, for data that has one path on a cluster and another on this machine, and the
 * keys of `storage` that put a run's files on a volume. */
#pragma once

#include "spec/value_type.h"

/* Returns NULL if there is no such volume. */
const struct spec_volume *volume_named(const struct spec *spec, const char *name);

/* Gives the volume of a ${volume.NAME} written at `node`. ERR_INVALID if there is none, or if it
 * has no path where the spec runs. */
MUST_CHECK int volume_find(const struct spec *spec, const struct node *node, const char *name,
                           const struct spec_volume **out, struct error *err);

/* Returns a run's own folder, relative to the top of its `storage.volume`. The caller frees it. The
 * name is part of the stored format. */
NEVER_NULL char *volume_run_folder(const struct spec *spec, const char *run_name,
                                   const char *run_id);

extern const struct value_type type_volumes;        /* struct spec_volume *; sets the count too */
extern const struct value_type type_storage_volume; /* const struct spec_volume * */
extern const struct value_type type_storage_path;   /* const char * */
