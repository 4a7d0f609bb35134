/** Reports in the layout of Vivado's and Vitis HLS's. The figures are made up. */
import { writeFiles } from '../../src/support/files/writing.js';

export const utilisation = (part: string, slice: 'CLB' | 'Slice', lut: number): string => `
| Command      : report_utilization -file synth_utilization.rpt
| Device       : ${part}

1. ${slice} Logic
+----------------------------+-------+-------+------------+-----------+-------+
|          Site Type         |  Used | Fixed | Prohibited | Available | Util% |
+----------------------------+-------+-------+------------+-----------+-------+
| ${slice} LUTs*                  | ${lut} |     0 |          0 |    117120 | 26.66 |
|   LUT as Logic             | 29000 |     0 |          0 |    117120 | 24.76 |
| ${slice} Registers              | 40111 |     0 |          0 |    234240 | 17.12 |
+----------------------------+-------+-------+------------+-----------+-------+
| Block RAM Tile    | 37.5 |     0 |          0 |       144 | 26.04 |
|   RAMB18          |    5 |     0 |          0 |       288 |  1.74 |
${slice === 'CLB' ? '| URAM              |    3 |     0 |          0 |        64 |  4.69 |' : ''}
| DSPs           |  231 |     0 |          0 |      1248 | 18.51 |
|   DSP48E2 only |  231 |       |            |           |       |
`;

const TIMING = `
| Design Timing Summary
| ---------------------

    WNS(ns)      TNS(ns)  TNS Failing Endpoints  TNS Total Endpoints      WHS(ns)
    -------      -------  ---------------------  -------------------      -------
     -0.125      -14.500                    203                90123        0.012

| Clock Summary
| -------------

Clock   Waveform(ns)       Period(ns)      Frequency(MHz)
-----   ------------       ----------      --------------
ap_clk  {0.000 1.666}      3.333           300.030
`;

const CSYNTH = `<profile>
  <UserAssignments><Part>xck26-sfvc784-2LV-c</Part></UserAssignments>
  <PerformanceEstimates><EstimatedClockPeriod>2.500</EstimatedClockPeriod></PerformanceEstimates>
  <AreaEstimates>
    <Resources><BRAM_18K>41</BRAM_18K><DSP>190</DSP><FF>22000</FF><LUT>18000</LUT><URAM>0</URAM></Resources>
    <AvailableResources><BRAM_18K>288</BRAM_18K><DSP>1248</DSP></AvailableResources>
  </AreaEstimates>
</profile>`;

/** For a KV260. The synthesis report has the line ends of Windows. */
export function writeVendorReports(project: string): void {
  const part = 'xck26-sfvc784-2LV-c';
  const files = {
    'vivado/synth_utilization.rpt': utilisation(part, 'CLB', 31222).replaceAll('\n', '\r\n'),
    'vivado/route_utilization.rpt': utilisation(part, 'CLB', 30555).replace('LUTs*', 'LUTs '),
    'vivado/route_timing.rpt': TIMING,
    'vivado/route_power.rpt': '| Total On-Chip Power (W)  | 2.125        |\n',
    'vitis-hls/top/solution/syn/report/csynth.xml': CSYNTH,
    'vitis-hls/top/solution/syn/report/part_csynth.xml': CSYNTH,
  };
  writeFiles(`${project}/build`, new Map(Object.entries(files)));
}
