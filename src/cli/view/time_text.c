#include "cli/view/time_text.h"

#include <math.h>
#include <time.h>

#include "base/clock.h"
#include "base/number.h"

void time_text_add_duration(struct buf *out, double seconds)
{
    if (seconds > 1e9)
        buf_adds(out, "decades");
    else if (!isnan(seconds))
        number_add_duration(out, llround(seconds * SECOND_MS));
}

void time_text_add_elapsed(struct buf *out, double seconds)
{
    time_text_add_duration(out, fmax(round(seconds), 1));
}

void time_text_add_age(struct buf *out, const char *timestamp)
{
    struct tm parts = { 0 };
    if (!timestamp || !strptime(timestamp, "%Y-%m-%dT%H:%M:%S", &parts))
        return;
    time_text_add_elapsed(out, difftime(time(NULL), timegm(&parts)));
    buf_adds(out, " ago");
}
