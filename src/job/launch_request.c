#include "job/launch_request.h"

void launch_request_format(const struct launch_request *request, int group, struct text *lines)
{
    text_add(lines, "mcmd=spawn\nnprocs=%d\nexecname=%s\ntotspawns=%d\nspawnssofar=%d\n",
             request->groups[group].rank_count, request->words[0], request->group_count, group + 1);
    int count = 0;
    while (request->words[count + 1]) {
        count++;
        text_add(lines, "arg%d=%s\n", count, request->words[count]);
    }
    text_add(lines, "argcnt=%d\npreput_num=1\npreput_key_0=" PARENT_KEY "\npreput_val_0=%s\n",
             count, request->port_name);
    const char *hosts = request->groups[group].hosts;
    text_add(lines, "info_num=%d\n", hosts != NULL);
    if (hosts)
        text_add(lines, "info_key_0=hosts\ninfo_val_0=%s\n", hosts);
    text_add(lines, "endcmd\n");
}
