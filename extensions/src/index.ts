// Ways into Workbench. The views themselves are widgets, which work without this extension.

import { files } from "./files";
import { insertCell } from "./insert-cell";
import { launcher } from "./launcher";
import { parquet } from "./parquet";

export default [launcher, files, parquet, insertCell];
