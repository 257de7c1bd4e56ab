#include "watch/profile.h"

#include "os/clock.h"

#include <stdio.h>
#include <string.h>

#define FIRST_STEP_NS (250 * MICROSECOND_NS)

void profile_init(struct profile *profile, int process_count)
{
    profile->target_shift = profile_target_shift(process_count);
    profile->process_count = process_count;
    profile->module_count = 1;
    profile->step_ns = FIRST_STEP_NS;
}

static void double_step(struct profile *profile)
{
    for (uint32_t at = 0; at < profile->sample_count; at++) {
        struct usage_sample sample = profile->samples[at];
        profile->samples[at / 2] = at % 2 ? usage_larger(profile->samples[at / 2], sample) : sample;
    }
    profile->sample_count = (profile->sample_count + 1) / 2;
    profile->step_ns *= 2;
}

void profile_add_sample(struct profile *profile, int64_t run_ns, struct usage_sample until_now,
                        struct usage_sample peak)
{
    while (run_ns >= profile->step_ns * PROFILE_SAMPLE_LIMIT)
        double_step(profile);
    /* Queues do not change while a rank is away from MPI. */
    while (profile->sample_count * profile->step_ns <= run_ns)
        profile->samples[profile->sample_count++] = until_now;
    struct usage_sample *latest = &profile->samples[profile->sample_count - 1];
    *latest = usage_larger(*latest, peak);
    profile->run_ns = run_ns;
}

void profile_note_ending(struct profile *profile, enum ending_kind kind, const char *text)
{
    if (kind < profile->ending)
        return;
    snprintf(profile->ending_text, sizeof profile->ending_text, "%s", text);
    profile->ending = kind;
}

void blame_add(struct blame *blame, int process, int64_t ns)
{
    blame->total_ns += ns;
    if (process < 0)
        return;
    blame->lead_ns += process == blame->process ? ns : -ns;
    if (blame->lead_ns < 0) {
        blame->lead_ns = -blame->lead_ns;
        blame->process = process;
    }
}

static void make_blame_safe(struct blame *blame, int process_count)
{
    if (blame->process < 0 || blame->process >= process_count)
        *blame = (struct blame){0};
}

void profile_read(const struct profile *profile, int process_count, struct profile *copy)
{
    memcpy(copy, profile, offsetof(struct profile, sites));
    copy->site_count = MIN(copy->site_count, PROFILE_SITE_LIMIT);
    copy->sample_count = MIN(copy->sample_count, PROFILE_SAMPLE_LIMIT);
    copy->step_ns = MAX(copy->step_ns, FIRST_STEP_NS);
    if (copy->ending >= ENDING_KIND_COUNT)
        copy->ending = ENDING_NONE;
    copy->ending_text[sizeof copy->ending_text - 1] = '\0';
    for (int at = 0; at < PROFILE_MODULE_LIMIT; at++)
        copy->modules[at][sizeof copy->modules[at] - 1] = '\0';
    for (uint32_t at = 0; at < copy->site_count; at++) {
        struct site *site = &copy->sites[at];
        *site = profile->sites[at];
        site->module %= PROFILE_MODULE_LIMIT;
        site->caller.module %= PROFILE_MODULE_LIMIT;
        site->call[sizeof site->call - 1] =
            site->caller.function[sizeof site->caller.function - 1] = '\0';
        if (site->spilled_to < 0 || site->spilled_to > process_count)
            site->spilled_to = 0;
        make_blame_safe(&site->waited, process_count);
        make_blame_safe(&site->held_back, process_count);
    }
}
