/* Builds the image that a file's `build` describes, and pushes it to its profile's registry. */
#pragma once

#include "client/submit/run_request.h"

/* Does nothing unless the draft is for a cluster and has `build`. Otherwise the draft's submission
 * and spec then name the pushed image, by its digest. Progress goes to stderr. */
MUST_CHECK int image_build_draft(struct run_request *run_request, struct error *err);

/* The same for a draft that has `build`. It gives what `image build --json` prints. */
MUST_CHECK int image_build_and_report(struct run_request *run_request, json_t **out,
                                      struct error *err);

/* Checks all that can be without the network, and gives what `plan --json` says of the build, or
 * null. Since a dockerfile's image has no name yet, the spec gets its repository for one. */
MUST_CHECK int image_build_foresee(struct run_request *run_request, json_t **out,
                                   struct error *err);

/* True if the two have other keys for their builds. */
bool image_build_differs(const struct spec *a, const struct spec *b);
