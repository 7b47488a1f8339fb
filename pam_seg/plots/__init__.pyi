from .charts import moment_gaps as moment_gaps
from .charts import reliability as reliability
from .overview_picture import overview as overview
from .regret import regret_and_weights as regret_and_weights
