/* Warnings that need more than the config: its data, or a client's subscription. */
#ifndef SIM_PREVIEW_DATA_WARNINGS_H
#define SIM_PREVIEW_DATA_WARNINGS_H

#include "sim/preview/index.h"
#include "sim/preview/queries.h"

/* Tables and columns that the data lacks. */
void warn_of_missing_data(const struct dataset *dataset, const query_list *queries,
                          warning_list *warnings);

/* Those, and also ids that cannot match, and the index's problems. A row's
 * key is named only with `shows_data`. */
void warn_of_data(const struct config_index *index, const query_list *queries, bool shows_data,
                  warning_list *warnings);

/* With no data to tell whether any row passes both: queries that give one table different columns.
 */
void warn_of_unlike_columns(const query_list *queries, warning_list *warnings);

/* Claims and connection parameters that the config reads and the request lacks. */
void warn_of_request(const query_list *queries, const struct request *request,
                     warning_list *warnings);

/* Streams that give nobody anything. `given` maps the name of each stream that a user was
 * subscribed to, to the number of rows that it gave. */
void warn_of_idle_streams(const struct config_index *index, const query_list *queries,
                          const struct map *given, warning_list *warnings);

/* An unknown stream, and parameters that the stream does not read. */
void warn_of_subscription(const struct rules *rules, const struct request_subscription *asked,
                          warning_list *warnings);

/* Parameters that are text where the column that they must equal holds numbers, or the reverse. */
void warn_of_parameter_types(const struct rules *rules, const struct request_subscription *asked,
                             struct source *source, warning_list *warnings);

#endif
