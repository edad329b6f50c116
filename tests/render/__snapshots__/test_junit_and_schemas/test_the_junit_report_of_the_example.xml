<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="agent-economics" tests="9" failures="2" errors="0">
  <testsuite name="agent-economics: ASSIST" tests="9" failures="2" errors="0">
    <properties>
      <property name="decision" value="ASSIST" />
      <property name="source" value="source.csv@1" />
      <property name="evidence_digest" value="00698b8f0453ddbd1c1673881f6a518999f839d48288ebf13f18c6cc0eaa5fb9" />
      <property name="decision_contract_digest" value="4847774223690c9df11b56eb3d3c37ee6adced105354472fc19061298fb27e92" />
      <property name="saving_usd" value="161.61" />
    </properties>
    <testcase classname="agent-economics" name="gate.acceptable-rate">
      <system-out>The acceptable rate is 87.5%; the minimum is 85.0%.</system-out>
    </testcase>
    <testcase classname="agent-economics" name="gate.unit-economics">
      <system-out>The cost per acceptable outcome is $3.20; the limit is $4.00.</system-out>
    </testcase>
    <testcase classname="agent-economics" name="gate.tail-cost">
      <failure type="ASSIST" message="The effective cost of task 'ticket-31' is $50.37, above the limit of $25.00.">The effective cost of task 'ticket-31' is $50.37, above the limit of $25.00.</failure>
    </testcase>
    <testcase classname="agent-economics" name="gate.net-value">
      <system-out>Net value per attempt is $7.70; the minimum is $0.00.</system-out>
    </testcase>
    <testcase classname="agent-economics" name="gate.counterfactual">
      <system-out>The gain per attempt over the baseline is $4.04; the minimum is $0.00.</system-out>
    </testcase>
    <testcase classname="agent-economics" name="gate.runtime-caps">
      <failure type="ASSIST" message="The call count of task 'ticket-13' is 21, above the limit of 12.">The call count of task 'ticket-13' is 21, above the limit of 12.</failure>
    </testcase>
    <testcase classname="agent-economics" name="diagnostic.repeated-tool-shape">
      <system-out>Tasks that repeat a tool call 3 or more times running: 1.
Task 'ticket-13' calls 'search_articles' 8 times running with one argument shape.</system-out>
    </testcase>
    <testcase classname="agent-economics" name="diagnostic.directed-cycle">
      <system-out>Tasks with a dependency cycle: 0.</system-out>
    </testcase>
    <testcase classname="agent-economics" name="diagnostic.small-sample">
      <system-out>Figures that rest on too few tasks: 1.
The acceptable rate passes, but its 95% lower bound of 75.5% is below 85.0%.</system-out>
    </testcase>
    <system-out>ASSIST. Keep a person in the loop. The agent saved $162 on 40 tasks on 2026-06-01, compared with the usual way (support desk). 35 of 40 results (87.5%) are acceptable, at $3.20 each with all costs counted.
Highest task cost is $50.37, which misses the limit of $25.00 by $25.37. It is driven by 1 task: 'ticket-31'.
Most calls is 21, which misses the limit of 12 by 9. It is driven by 1 task: 'ticket-13'.
The decision holds for these tasks, labels, prices and limits. It does not predict other work or later models.
Labels, values and the baseline are taken as given. Spend that the export lacks is not counted.
A rare incident that this sample lacks is not in the figures.</system-out>
  </testsuite>
</testsuites>
