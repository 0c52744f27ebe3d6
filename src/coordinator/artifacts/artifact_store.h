/* The shelf is the folder that holds a run's checkpoints and outputs, and their drafts. It is the
 * run's own folder, unless `storage.volume` puts it on a shared volume. Nothing there is locked or
 * appended to, so it may be NFS. */
#pragma once

#include "coordinator/api_types/run_status.h"
#include "coordinator/state.h"

/* The folder under which those of this kind are kept, and the path of one. The caller frees them.
 */
NEVER_NULL char *artifact_root_root(const struct coordinator *coordinator, enum folder_kind kind);
NEVER_NULL char *artifact_root_path(const struct coordinator *coordinator, struct folder_id folder);

/* True for the kinds that belong on it. The others are always in the run's own folder. */
bool artifact_root_takes(enum folder_kind kind);

/* True if folders of this kind are on a shared volume. */
bool artifact_root_shares(const struct coordinator *coordinator, enum folder_kind kind);

/* Makes a shared one ready for uploads, of which none may be under way. */
MUST_CHECK int artifact_root_prepare(const struct coordinator *coordinator, struct error *err);

/* Stops the run, since an upload of this kind has found no room. */
void artifact_root_halt(struct coordinator *coordinator, enum folder_kind kind,
                        const struct error *cause);

/* Says where the artifacts are if they are on a shared volume. The path is kept in `memory`. */
struct storage_status artifact_root_describe(const struct coordinator *coordinator,
                                             struct field_storage *memory);

/* ERR_INVALID if an update would move it. */
MUST_CHECK int artifact_root_check_update(const struct spec *from, const struct spec *to,
                                          struct error *err);
